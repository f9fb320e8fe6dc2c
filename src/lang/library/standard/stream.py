# `sys.stdout` and `sys.stderr`, both of which write where `print` does.

def write(text, /):
    print(text, end="")
    return len(text)

def flush():
    # Nothing is ever held back.
    pass
