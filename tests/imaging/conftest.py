import shutil

import pytest
from PIL import Image

from tests.imaging.slides import VALUES, answers, table
from tests.shell import Shell


@pytest.fixture(scope="package")
def made(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("imaging"))
    (sh.folder / "a.csv").write_text(table("x y 500 600", lambda x, y, _: (x, y, x, 10 * y)))
    (sh.folder / "p.tsv").write_text(answers())
    Image.fromarray(VALUES).save(sh.folder / "labels.png")
    sh("ms-bin a.csv -o a.h5")
    sh("ms-simulate --image 24x16 --groups 3 --effect 6 -o s")
    sh("ms-bin --samples s/samples.csv | tee s.h5 | ms-label --regions 's/{slide}.geojson' > l.h5")
    sh("ms-norm --tic l.h5 | ms-split --leave-one-out | ms-train --model pca-lda -o m.h5")
    return sh.folder


@pytest.fixture
def sh(sh, made):
    """a.h5, p.tsv and labels.png are of one small image; s, s.h5, l.h5 and m.h5 of a study."""
    shutil.copytree(made, sh.folder, dirs_exist_ok=True)
    return sh
