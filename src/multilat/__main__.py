"""`python -m multilat`"""

from multilat.cli import main

if __name__ == "__main__":
    main()
