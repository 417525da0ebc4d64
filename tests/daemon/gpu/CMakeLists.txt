foreach(name dispatch_list family prune)
  vkmill_unit_test(${name} vkmill-core Deps::Vulkan)
endforeach()
