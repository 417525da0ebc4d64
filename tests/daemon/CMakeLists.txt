foreach(layer device gpu memory process program server stats)
  add_subdirectory(${layer})
endforeach()
