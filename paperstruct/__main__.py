"""`python -m paperstruct`."""

from paperstruct.cli import main

if __name__ == "__main__":
    main()
