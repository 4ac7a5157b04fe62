// A tree with every kind of file, and a description of it that owes nothing to the mover or to rsync.
import { importImage, rootWith } from '../images.js';
import { startWorkload } from './workload.js';

const IMAGE = 'localhost/mapper:test';

export const MAPPED_BYTES = 65536;
/** What the workload fills the file `mapped` with as it stops, and never before. */
export const LAST_BYTE = 255;

// Only a write to a clean page moves a file's times. This file's pages are nearly always dirty.
const MAPPER = `
rewrite() { echo "mwrite -S $1 0 ${MAPPED_BYTES}"; }
trap 'touch /dev/shm/stop' TERM
if [ -e /data/mapped ]; then trap exit TERM; sleep 2147483647 & wait; fi
head -c ${MAPPED_BYTES} /dev/zero >/data/mapped
{
  echo 'mmap -w 0 ${MAPPED_BYTES}'
  until [ -e /dev/shm/stop ]; do rewrite $((RANDOM % ${LAST_BYTE})); sleep 0.2; done
  rewrite ${LAST_BYTE}
} | xfs_io /data/mapped >/dev/null &
wait; wait`;

/** The file `holes` is larger than the volume that it is moved to. */
const PLANT = String.raw`
until [ -s mapped ]; do sleep 0.1; done
mkdir -p owned/private shared sticky empty lost+found "deep/$(printf 'level/%.0s' {1..40})"
head -c 3000000 /dev/urandom >owned/private/random
echo found >lost+found/#12
touch zero-length
for name in .hidden ' space ' $'new\nline' $'tab\t' $'latin1-\xe9' ünï€😀 -rf '*' 'back\slash' \
  "quote'\"" '#012' '\#012' .~tmp~ .rsync-filter "$(printf 'n%.0s' {1..255})"; do
  echo "- $name" >"./$name"
done
for mode in 0000 0400 0666 2755 4755 6711; do
  echo $mode >mode-$mode && chown 1234:5678 mode-$mode && chmod $mode mode-$mode
done
echo linked >link-1 && ln link-1 link-2 && ln link-1 owned/link-3
echo linked >twin-1 && ln twin-1 twin-2
truncate -s 400M holes
echo middle | dd of=holes bs=1M seek=200 conv=notrunc status=none
ln -s owned/private/random relative && ln -s /etc/passwd absolute && ln -s nowhere dangling
ln -s loop loop && ln -s owned to-folder && chown -h 42:43 relative
mkfifo -m 620 fifo && mknod -m 640 character c 1 3 && mknod -m 600 block b 240 0
perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); bind(S, pack_sockaddr_un("socket")) or die'
echo acl >acl && setfacl -m u:1001:rw,g:1002:r,m::r acl
setfacl -m u:1001:rwx -m d:u:1001:rx,d:g:1002:rwx shared && echo inherited >shared/inherited
echo bare >shared/bare && setfacl -b shared/bare
echo xattr >xattr && setfattr -n user.text -v hello xattr && setfattr -n user.empty xattr
setfattr -n user.binary -v 0x00ff000a owned
echo capable >capable && chown 1234 capable && setcap cap_net_bind_service=ep capable
chown -R 70000:4000000000 owned/private && chmod 500 owned/private
chmod 2775 shared && chmod 1777 sticky
touch -d '1971-02-03 04:05:06.123456789' zero-length && touch -d 2037-01-01 empty
chown 1234:5678 . && chmod 2751 . && setfattr -n user.root -v yes . && setfacl -m g:1002:rx .`;

/** ACLs and capabilities are among the attributes. */
const DESCRIBE = String.raw`
export LC_ALL=C
{
  find . ! -name mapped -exec stat -c '%N: %F, mode %a, owner %u:%g, %h links, device %t:%T, changed %y' {} +
  find . -type f ! -name mapped -exec cksum --zero {} + | tr '\n\0' '?\n' | cat -v
  find . -type f -links +1 | while read -r file; do echo same: $(find . -samefile "$file" | sort); done
  getfattr --recursive --physical --no-dereference --dump --match=- --encoding=hex . |
    awk '/^# file/ { file = $0; next } NF { print file, $0 }'
} | sort`;

export async function startTree(cluster, namespace) {
  await importImage({ nodes: [cluster.nodes[0]] }, IMAGE, await rootWith(['xfs_io']), {});
  const container = { image: IMAGE };
  const workload = await startWorkload(cluster, namespace, { script: MAPPER, container });
  await workload.onNode(PLANT);
  return { ...workload, describe: async () => (await workload.onNode(DESCRIBE)).split('\n') };
}
