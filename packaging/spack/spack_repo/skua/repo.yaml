repo:
  namespace: skua
  api: v2.0
