# Name the mistakes that cost you most. A cost of 1 is ordinary; it must stay below 4.
costs:
  - {reference: developed, mapped: forest, cost: 3}
