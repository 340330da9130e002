import sys

from selection.cli import command

if __name__ == "__main__":
    sys.exit(command())
