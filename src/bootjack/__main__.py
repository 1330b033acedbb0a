"""`python -m bootjack`, which is the command."""

from bootjack.cli.main import main

if __name__ == "__main__":
    main()
