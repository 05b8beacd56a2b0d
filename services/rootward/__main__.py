from rootward.cli.main import main

raise SystemExit(main())
