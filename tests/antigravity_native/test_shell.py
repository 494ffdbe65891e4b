"""Finding the paths that a shell command writes."""

import pytest

from foreman.antigravity_native.shell import written_by


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("echo a>x 2>&1 >> '/y z' &> w", ["/p/x", "/y z", "/p/w"]),
        ("cat <<'END' > /x\nif a > /y: pass\nEND\ntouch z", ["/x", "/p/z"]),
        ("ls | tee -a /x /y # > /z", ["/x", "/y"]),
        ("cd /a && touch x; cd ..; mkdir -p y", ["/a/x", "/y"]),
        ("(cd /a; touch x); touch y", ["/a/x", "/p/y"]),
        ("cd /a && cd - && rm x; pushd /b; rm y", ["/p/x"]),
        ("cp -r /a /b /c && cp -t /d /e", ["/c", "/d"]),
        ("mv /a /b", ["/a", "/b"]),
        ("sed -n p /a; sed -i.bak -e s/a/b/ /b; sed -Ei s/a/b/ /c", ["/b", "/c"]),
        ("X=1 sudo env /bin/rm -rf -- /a", ["/a"]),
        ("bash -c 'touch /a'", ["/a"]),
        ("git -C /a status; git -C /b stash list; git -C /c branch; git -C /d reset", ["/d"]),
        ("git -c a=b -C /a branch -D x; cd /b && git stash", ["/a", "/b"]),
        ("chmod +x /a; dd if=/b of=/c; curl -o /d u", ["/a", "/c", "/d"]),
        ('touch "$OUT/a" $(pwd)/b; cd $DIR; touch c /d', ["/d"]),
        ("cat < /a; diff /b <(sort /c)", []),
        ("touch /a; echo 'unclosed", ["/a"]),
    ],
)
def test_the_paths_that_a_command_writes_are_read_from_its_arguments(command, written):
    assert [target.path for target in written_by(command, "/p")] == written
