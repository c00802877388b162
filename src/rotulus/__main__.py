from rotulus.doors.main import main

main()
