foreach(name request ring unpack)
  vkmill_unit_test(${name} vkmill-proto Threads::Threads)
endforeach()
