#!/bin/sh
# Stands first on PATH as `node`. It adds the preload here, since scripts often replace NODE_OPTIONS.
here=${0%/*}
case $PATH in *"$here:"*) search=${PATH##*"$here:"} ;; *) search=$PATH ;; esac
node=$(PATH=$search command -v node) || node=$0
if [ "$node" -ef "$0" ]; then
    read -r node <"$here/real-node"
fi

preload=" --require \"${here%/*}/preload.cjs\""
case $NODE_OPTIONS in
    *"$preload"*) NODE_OPTIONS=${NODE_OPTIONS%%"$preload"*}${NODE_OPTIONS#*"$preload"} ;;
esac
case " $* $NODE_OPTIONS" in
    *" --permission"* | *" --experimental-permission"*) ;; # Node would refuse to read the preload
    *) [ -z "$ORBIT_REPORTS" ] || export NODE_OPTIONS="$NODE_OPTIONS$preload" ;;
esac
exec "$node" "$@"
