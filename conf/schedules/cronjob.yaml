apiVersion: batch/v1
kind: CronJob
metadata:
  name: plenary-update
spec:
  schedule: "17 5 * * *"
  timeZone: Europe/Brussels
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 21600
      # Status 3 means that the run finished with rejects. The job shows as failed, but a retry would not help.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: plenary, operator: In, values: [2, 3]}
      template:
        spec:
          restartPolicy: Never
          # The image runs as uid 185, which could not write to the volume otherwise.
          securityContext: {runAsNonRoot: true, fsGroup: 185}
          containers:
            - name: plenary
              # conf/Dockerfile makes this image.
              image: plenary-spark:0.3.0
              command: [plenary, update, --warehouse, /data/warehouse]
              env:
                - {name: XDG_CACHE_HOME, value: /data/cache}
              resources:
                requests: {cpu: "2", memory: 6Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: plenary}
