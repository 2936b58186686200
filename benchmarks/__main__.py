"""Run the benchmarks and write their page: python -m benchmarks [SECTION...]"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

from cpuinfo import get_cpu_info
from joblib import cpu_count
from threadpoolctl import threadpool_info

from benchmarks.harness import MISSED, RECORDS, chosen, data_dir
from benchmarks.page import write_pages

RESULTS = Path(__file__).with_name("results.json")  # lets one section be rerun alone
# Each section of the page, and the scripts that measure it.
SECTIONS = {
    "tables": ["tables", "scale delicious tmc"],
    "text": ["text"],
    "mnist": ["scale mnist"],
    "fast": ["scale fast"],
    "million": ["scale million"],
    "labels": ["scale labels"],
    "mlm": ["mlm"],
    "neural": ["neural mnist reuters21578 precision"],
    "encoders": ["encoders", "neural finetune"],
    "latency": ["latency"],
    "export": ["export"],
    "int8": ["int8"],
    "serve": ["serve"],
    "insight": ["insight"],
    "report": ["report"],
    "advice": ["advice"],
    "evaluation": ["metrics", "folds"],
    "reading": ["reading"],
    "commands": ["commands"],
}


def measure(scripts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.jsonl")
        for script in scripts:
            name, *parts = script.split()
            command = [sys.executable, "-m", f"benchmarks.{name}", *parts]
            code = subprocess.run(command, env=os.environ | {RECORDS: str(path)}).returncode
            if code not in (0, MISSED):
                sys.exit(f"benchmarks.{script} failed. Its section of the page stays as it was.")
        records = [json.loads(line) for line in path.read_text().splitlines()]
    cpu, blas = get_cpu_info(), threadpool_info()[0]
    kernels = f"{blas.get('architecture', 'default')} kernels of {blas['internal_api']}"
    vectors = " with AVX-512" * ("avx512f" in cpu["flags"])
    machine = f"{cpu['brand_raw']}{vectors}, {cpu_count()} cores, {kernels}, {date.today()}"
    return {"machine": machine, "records": records}


def main():
    data_dir()
    for name in chosen(SECTIONS):
        print(f"== {name}", flush=True)
        found = measure(SECTIONS[name])
        results = json.loads(RESULTS.read_text()) | {name: found}
        results = {name: results[name] for name in SECTIONS if name in results}
        RESULTS.write_text(json.dumps(results, ensure_ascii=False).replace("}, {", "},\n{") + "\n")
        write_pages(results)


if __name__ == "__main__":
    main()
