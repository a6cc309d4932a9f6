from indoor_rem.cli.main import main

main(prog_name="indoor-rem")
