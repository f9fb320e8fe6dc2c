# Only `warn` gives a warning here, and it always prints. So a filter that would not raise changes no value.

def simplefilter(action, category=None):
    if action not in ("ignore", "default", "always", "module", "once"):
        raise ValueError(f"the action {action!r} is not supported; nothing here warns of a float")

def filterwarnings(action, message='', category=None, module=''):
    simplefilter(action)

def catch_warnings():
    # No filter is kept, so there is none to restore.
    pass

def warn(message, category=None, stacklevel=1):
    print(f"{category or 'UserWarning'}: {message}")
