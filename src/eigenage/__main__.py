from eigenage.cli.main import main

main()
