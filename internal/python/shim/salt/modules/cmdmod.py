"""Runs commands in this process. Other code should call __salt__["cmd.run"], which has all the arguments."""

import os
import shlex
import subprocess
from typing import Any, Dict, List, Optional, Union

from salt.exceptions import CommandExecutionError

Command = Union[str, List[str]]


def run_all(
    cmd: Command,
    cwd: Optional[str] = None,
    stdin: Optional[str] = None,
    python_shell: bool = False,
    env: Optional[Dict[str, str]] = None,
    timeout: Optional[float] = None,
    redirect_stderr: bool = False,
    output_loglevel: Optional[str] = None,
    ignore_retcode: bool = False,
) -> Dict[str, Any]:
    try:
        process = subprocess.Popen(
            shlex.split(cmd) if isinstance(cmd, str) and not python_shell else cmd,
            shell=bool(python_shell) and isinstance(cmd, str),
            cwd=cwd,
            env=dict(os.environ, **(env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if redirect_stderr else subprocess.PIPE,
        )
    except OSError as error:
        raise CommandExecutionError(f"Unable to run command: {error}") from None
    try:
        stdout, stderr = process.communicate((stdin or "").encode(), timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return {"pid": process.pid, "retcode": 1, "stdout": f"Timed out after {timeout} seconds", "stderr": ""}
    return {"pid": process.pid, "retcode": process.returncode, "stdout": _text(stdout), "stderr": _text(stderr)}


def _text(data: Optional[bytes]) -> str:
    return (data or b"").decode("utf-8", "replace").rstrip()


def run(cmd: Command, **kwargs: Any) -> Any:
    return run_all(cmd, redirect_stderr=True, **kwargs)["stdout"]


def run_stdout(cmd: Command, **kwargs: Any) -> Any:
    return run_all(cmd, **kwargs)["stdout"]


def retcode(cmd: Command, **kwargs: Any) -> Any:
    return run_all(cmd, **kwargs)["retcode"]


def shell(cmd: Command, **kwargs: Any) -> Any:
    return run(cmd, **{"python_shell": True, **kwargs})


_run_quiet = run
_run_all_quiet = run_all
_retcode_quiet = retcode
