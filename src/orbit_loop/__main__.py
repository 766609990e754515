from orbit_loop.cli.main import main

main()
