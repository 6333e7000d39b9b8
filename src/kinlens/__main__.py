from kinlens.cli import main

main()
