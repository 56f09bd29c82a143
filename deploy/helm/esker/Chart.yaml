apiVersion: v2
name: esker
description: Esker's coordinators and workers, over a bucket and a NATS that you provide
type: application
version: 0.1.0
