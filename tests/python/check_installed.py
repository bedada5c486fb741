"""Tries an installed package. scripts/check-install runs this in an environment that has only NumPy besides."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import jostle

package = Path(jostle.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve()), package
assert (package / "py.typed").exists()
assert (package / "_core.pyi").exists()
assert importlib.metadata.version("jostle") == jostle.__version__
installed = {distribution.name for distribution in importlib.metadata.distributions()}
with_nvrtc = sys.argv[1:] == ["cuda"]
assert installed - {"pip", "setuptools"} == {"jostle", "numpy"} | ({"nvidia-cuda-nvrtc"} if with_nvrtc else set())
licences = {path.stem for path in importlib.metadata.files("jostle") if "licenses" in path.parts}
assert licences >= {"LICENSE", "highway", "fmt", "libcsv", "xbyak", "nanobind", "CUDA"}, licences
if with_nvrtc:
    library = package / "lib" / "libjostle.so"
    folders = re.search(r"rpath: \[(.*)\]", subprocess.check_output(["readelf", "-d", library], text=True))[1]
    folders = folders.replace("$ORIGIN", str(library.parent)).split(":")
    assert any(Path(folder, "libnvrtc.so.13").exists() for folder in folders), folders

result = jostle.simulate(loss="(x^2-1)^2/4", x0=-1, trajectories=1000)
command = [Path(sys.prefix, "bin", "jostle"), "run", "--loss=(x^2-1)^2/4", "--x0=-1", "--trajectories=1000"]
assert subprocess.check_output([*command, "--format=json"], text=True) == result.to_json()
assert subprocess.run([*command, "--steps=-1"], capture_output=True).returncode == 2
print(jostle.devices())

# A machine that lacks these must be able to run the wheel.
for binary in (*package.glob("_core*.so"), package / "bin" / "jostle"):
    libraries = subprocess.check_output(["ldd", binary], text=True)
    assert "libjostle" in libraries, libraries
    assert not re.search(r"libcuda|libnvrtc|libmpi|libhwy|not found", libraries), libraries
    for path in re.findall(r"lib(?:jostle|fmt|csv)\S* => (\S+)", libraries):
        assert Path(path).resolve().is_relative_to(package), libraries

try:
    result.plot()
except ImportError as error:
    advice = str(error)
else:
    advice = ""
assert "pip install matplotlib" in advice
