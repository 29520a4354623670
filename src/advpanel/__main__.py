from advpanel.cli import main

main()
