from monobench.cli import main

main(prog_name="monobench")
