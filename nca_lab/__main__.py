from nca_lab.cli import main

main()
