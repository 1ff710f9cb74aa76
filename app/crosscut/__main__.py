from crosscut.commands.cli import app

app(prog_name="crosscut")
