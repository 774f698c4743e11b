# The store outlives the campaign's cluster. SQLite needs a block device here, not NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: simorph-store
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
