from tui.main import main

main()
