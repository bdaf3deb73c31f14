import { eventStorage, roles } from '../shared.bicep'

param suffix string
param location string
param privateNetwork bool
param principalId string

var name = 'stevents${suffix}'

// Event Grid needs its roles on a whole account, so it gets one that does not hold the app's code.
module account 'storage-account.bicep' = {
  name: 'event-storage-account'
  params: {
    name: name
    location: location
    privateNetwork: privateNetwork
    hierarchical: false
    containers: [eventStorage.deadLetters]
    queues: [eventStorage.queue]
    grants: [{ principalId: principalId, role: roles.storageQueueDataContributor }]
  }
}

output id string = account.outputs.id
output name string = name
