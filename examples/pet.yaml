type: object
properties:
  pet:
    enum: [🐈, 🐕]
  reason:
    type: string
required: [pet, reason]
additionalProperties: false
