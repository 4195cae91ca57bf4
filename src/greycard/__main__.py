from greycard.cli import main

main()
