from gebidaf.cli import main

main()
