from offrl.cli.collect import main

if __name__ == "__main__":
    main()
