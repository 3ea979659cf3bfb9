from tropism_host.cli import main

main()
