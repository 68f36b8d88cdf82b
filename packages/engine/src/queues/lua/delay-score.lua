--@provides lastScoreAt dueOfScore
-- The score of a task in `delayed`: see DELAY_SPAN.

local function lastScoreAt(time)
  return (time + 1) * Shared.DELAY_SPAN - 1
end

local function dueOfScore(score)
  return math.floor(score / Shared.DELAY_SPAN)
end
