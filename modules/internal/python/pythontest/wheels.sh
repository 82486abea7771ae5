mkdir -p /srv/wheels; install -d -o ops /srv/t
printf '[global]\nno-index = true\nfind-links = /srv/wheels\n' >/etc/pip.conf
python3 - <<'END'
import zipfile
for name, version in [("demo_lib", "1.0"), ("demo_lib", "2.0"), ("demo_app", "1.0"), ("demo_app", "2.0"), ("demo_tool", "1.0")]:
    info = f"{name}-{version}.dist-info"
    needs = "Requires-Dist: demo-lib\n" if name == "demo_app" else ""
    with zipfile.ZipFile(f"/srv/wheels/{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"version = '{version}'\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{n},,\n" for n in wheel.namelist() + [f"{info}/RECORD"]))
END
