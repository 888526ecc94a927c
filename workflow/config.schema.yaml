$schema: https://json-schema.org/draft/2020-12/schema
description: The workflow's settings, with their defaults.
type: object
required: [samples, reference]
additionalProperties: false
properties:
  samples: { type: string }
  reference: { type: string }
  targets: { type: string }
  snps: { type: string }
  other_columns: { type: array, items: { type: string }, default: [] }
  bin_size: { type: integer, minimum: 1, default: 20000 }
  read_length: { type: integer, default: 100 }
  files_per_job: { type: integer, minimum: 1, default: 200 }
  count_options: &options { type: array, items: { type: [string, number] }, default: [] }
  cells_options: *options
  pon_options: *options
  bulk_options: *options
