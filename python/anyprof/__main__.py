"""`python -m anyprof` is the program, for an environment whose programs are not on PATH."""

import os
import signal
import sys

from anyprof import program

signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
os.execv(program(), [program(), *sys.argv[1:]])
