from evoq.cli.main import main

main()
