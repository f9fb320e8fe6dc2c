# What `sys` tells of the interpreter, and the way to end a script early.

maxsize = 9223372036854775807

def setrecursionlimit(limit, /):
    # The limit here is fixed, and a script that passes it gets an error.
    pass

def exit(status=None, /):
    raise SystemExit(status)
