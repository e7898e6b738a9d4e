"""Runs the stock Doccano package with safe settings, on the data in the current folder.

This is a script for Doccano's own Python, which cannot import annot.
"""
# mypy: disable-error-code="import-not-found"

import json
import os
import random
import socket
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def configure(secret: str, public_url: str = "") -> None:
    package = find_spec("backend")
    assert package and package.origin
    sys.path.append(str(Path(package.origin).parent))
    home = Path.cwd()

    import django
    from config.settings import production
    from django.conf import settings
    from django.db.backends.signals import connection_created

    stock = {name: value for name, value in vars(production).items() if name.isupper()}
    database = {"NAME": home / "doccano.db", "OPTIONS": {"timeout": 60}, "CONN_MAX_AGE": None}
    admins = ["rest_framework.permissions.IsAdminUser"]
    endpoints = ["POST_PROCESS", "PATCH_PATCH", "DELETE_REVERT"]
    endpoints += ["GET_LOAD", "GET_RESTORE", "GET_FETCH"]
    ours = {
        "SECRET_KEY": secret,
        "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", **database}},
        "ROOT_URLCONF": "additions",
        "MIDDLEWARE": [*stock["MIDDLEWARE"], "additions.Guard"],
        "MEDIA_ROOT": str(home / "media"),
        "DJANGO_DRF_FILEPOND_FILE_STORE_PATH": str(home / "media"),
        "DJANGO_DRF_FILEPOND_UPLOAD_TMP": str(home / "uploads"),
        "DJANGO_DRF_FILEPOND_ALLOW_EXTERNAL_UPLOAD_DIR": True,
        "DJANGO_DRF_FILEPOND_PERMISSION_CLASSES": dict.fromkeys(endpoints, admins),
        # Uploads run in the request: no worker to keep alive, and no queue to wait in.
        "CELERY_BROKER_URL": "memory://",
        "CELERY_TASK_ALWAYS_EAGER": True,
        "CELERY_TASK_STORE_EAGER_RESULT": True,
        "CSRF_TRUSTED_ORIGINS": [public_url] if public_url else [],
        "CSRF_COOKIE_SECURE": public_url.startswith("https"),
        "SESSION_COOKIE_SECURE": public_url.startswith("https"),
    }
    settings.configure(**stock | ours)
    connection_created.connect(tune)
    django.setup()


def tune(connection: Any, **_signal: Any) -> None:
    """Readers never wait for a writer, and the text of a deleted example is overwritten."""
    connection.connection.executescript("PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON")


def migrate() -> None:
    configure("an empty database holds nothing to sign")
    from django.core.management import call_command
    from django.db import connection

    call_command("migrate", verbosity=0)
    call_command("create_roles")
    connection.close()


def listen(host: str, fixed: int, last: int) -> socket.socket:
    # Below the ports that the system lends to outgoing connections, so it is free next time too.
    spare = random.sample(range(20000, 32000), 20)
    for port in [fixed] if fixed else filter(None, [last, *spare]):
        try:
            return socket.create_server((host, port))
        except OSError as error:
            fault = f"It cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}."
    sys.exit(f"{fault} Check `listen` and `port` in annot.toml.")


def leave_with(home: Path) -> None:
    """Stop once the workspace is moved or deleted: answers would have nowhere to go."""
    while home.exists() and home.samefile("."):
        time.sleep(1)
    os._exit(0)


def serve() -> None:
    orders = json.load(sys.stdin)
    os.umask(0o077)
    listener = listen(orders["listen"], orders["port"], orders["last_port"])
    threading.Thread(target=leave_with, args=[Path.cwd()], daemon=True).start()
    configure(Path("secret").read_text(), orders["public_url"])

    import additions  # noqa: F401  Loaded now, so that the first request need not wait for it.
    import waitress
    from django.contrib.auth.models import User
    from django.core.wsgi import get_wsgi_application

    admin, _ = User.objects.get_or_create(
        username=orders["admin"], defaults={"is_staff": True, "is_superuser": True}
    )
    if not admin.check_password(orders["password"]):
        admin.set_password(orders["password"])
        admin.save()
    server = waitress.create_server(get_wsgi_application(), sockets=[listener], threads=8)
    Path("port.new").write_text(str(listener.getsockname()[1]))
    Path("port.new").replace("port")
    server.run()


if __name__ == "__main__":
    {"migrate": migrate, "serve": serve}[sys.argv[1]]()
