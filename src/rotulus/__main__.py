from rotulus.interfaces.main import main

main()
