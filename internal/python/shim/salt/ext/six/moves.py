"""The names that moved between Python 2 and 3."""

import builtins
import configparser
import functools
import http.client
import io
import itertools
import queue
import shlex
import sys
import urllib.error
import urllib.parse
import urllib.request
from typing import List

# So that "import salt.ext.six.moves.urllib.parse" works.
__path__: List[str] = []
_modules = {"builtins": builtins, "configparser": configparser, "http_client": http.client, "queue": queue, "urllib": urllib}
_modules.update({"urllib.error": urllib.error, "urllib.parse": urllib.parse, "urllib.request": urllib.request})
sys.modules.update({f"{__name__}.{name}": module for name, module in _modules.items()})

http_client = http.client
range = xrange = builtins.range
map = builtins.map
filter = builtins.filter
zip = builtins.zip
reduce = functools.reduce
zip_longest = itertools.zip_longest
shlex_quote = shlex.quote
StringIO = cStringIO = io.StringIO
