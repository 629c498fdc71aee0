from pgsgate.cli import main

main(prog_name="pgsgate")
