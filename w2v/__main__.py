import sys

from w2v.cli.app import main

sys.exit(main())
