import sys

from mrcrawl.cli.main import main

sys.exit(main())
