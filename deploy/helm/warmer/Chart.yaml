apiVersion: v2
name: warmer
description: Multimedia search that learns what a user means from a few clicks
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.23.0-0"
