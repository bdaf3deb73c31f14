import { packageContainer, roles } from '../shared.bicep'

param suffix string
param location string
param privateNetwork bool
param principalId string

var name = 'sthost${suffix}'

module account 'storage-account.bicep' = {
  name: 'host-storage-account'
  params: {
    name: name
    location: location
    privateNetwork: privateNetwork
    hierarchical: false
    containers: [packageContainer]
    grants: map(
      [roles.storageBlobDataOwner, roles.storageQueueDataContributor, roles.storageTableDataContributor],
      role => { principalId: principalId, role: role }
    )
  }
}

output id string = account.outputs.id
output name string = name
