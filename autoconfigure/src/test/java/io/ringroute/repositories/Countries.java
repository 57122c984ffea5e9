package io.ringroute.repositories;

import org.springframework.data.repository.ListCrudRepository;
import org.springframework.data.repository.NoRepositoryBean;

@NoRepositoryBean
public interface Countries extends ListCrudRepository<Country, String> {}
