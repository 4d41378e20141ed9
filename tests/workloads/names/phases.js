// Spins in one function, and then in another that did not exist when the first was running.
function spin(work) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 300000) work(200000);
}

function earlyWork(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

spin(earlyWork);
spin(eval(`(${earlyWork.toString().replace("earlyWork", "lateWork")})`));
