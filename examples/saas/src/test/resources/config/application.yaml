saas:
  operator-password: secret
  password-cost: 4
  relay-interval: 1d     # the tests run the relay themselves
