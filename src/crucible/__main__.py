from crucible.cli.app import main

main()
